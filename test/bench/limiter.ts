import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { RateLimiterDynamo } from "rate-limiter-flexible";

const tableName = "limiter";

export const createLimiterTable = (config) =>
  new DynamoDB(config).createTable({
    TableName: tableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [{ AttributeName: "key", AttributeType: "S" }],
    KeySchema: [{ AttributeName: "key", KeyType: "HASH" }],
  });

export const createLimiter = (config) =>
  new RateLimiterDynamo({
    storeClient: new DynamoDB({ cacheMiddleware: true, cacheEndpoints: true, ...config }),
    tableName,
    tableCreated: true,
    ttlSet: true,
    points: 1e12,
    duration: 60,
  });
