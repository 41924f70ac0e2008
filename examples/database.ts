/** Stands in for your sink. */
export async function saveOrders(orders: string[]): Promise<void> {
  console.log(orders.join("\n"));
}
