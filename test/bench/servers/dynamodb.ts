import { startDynamoDb } from "../../../cli/local/dynamodb.ts";

process.send((await startDynamoDb(process.argv[2])).url);
