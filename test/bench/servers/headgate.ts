import { createApp } from "../../../functions/api/app.ts";
import { serviceFromEnvironment } from "../../../functions/environment.ts";

export const app = createApp(serviceFromEnvironment());
