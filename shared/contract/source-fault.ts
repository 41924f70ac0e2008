/** The longest `sourceFault` in a report. It is apart from the schemas, since the client loads none of those. */
export const MAX_FAULT_LENGTH = 300;
