import { dynamoClient } from "../../../shared/store/table.ts";

/** The references get the same client settings as Headgate. */
export const client = dynamoClient();
export const TableName = process.env.HEADGATE_TABLE;
