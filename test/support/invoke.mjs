// Does what Lambda does at a cold start: imports a bundle, and calls its handler with one event.
const [bundle, event] = process.argv.slice(2);
const began = performance.now();
const { handler } = await import(bundle);
const result = await handler(JSON.parse(event), {});
process.send({ result, ms: performance.now() - began }, () => process.exit());
