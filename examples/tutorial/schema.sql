create table orders (id text primary key);
create table totals (orders bigint not null);
insert into totals values (0);

-- The sleep stands for the indexes and the disk of a real table: 2 ms a row.
create function save_orders(ids text[]) returns void language sql as $$
  update totals set orders = orders + cardinality(ids);
  insert into orders select unnest(ids) on conflict do nothing;
  select pg_sleep(0.002 * cardinality(ids));
$$;
