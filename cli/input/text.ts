// The one place where a user's file becomes text.
import { createReadStream } from "node:fs";
import chardet from "chardet";
import iconv from "iconv-lite";
import { Failure, failOnFile } from "../failure.ts";

export const MEBIBYTE = 1024 * 1024;
const HEAD_BYTES = 64 * 1024;

export interface Text {
  /** The start of the text, by which to tell its format. */
  head: string;
  /** All of it, the head too. Every line ends in "\n". */
  chunks: AsyncIterable<string>;
}

export const nameOf = (file: string): string => (file === "-" ? "standard input" : file);

async function* bytesOf(file: string, maxBytes: number): AsyncGenerator<Buffer> {
  let size = 0;
  let pending: Buffer[] = [];
  try {
    for await (const bytes of file === "-" ? process.stdin : createReadStream(file)) {
      size += bytes.length;
      if (size > maxBytes) throw new Failure(`is over the limit of ${maxBytes / MEBIBYTE} MiB`);
      pending.push(bytes);
      // A pipe may deliver a line at a time, which is too little to tell an encoding by.
      if (size < HEAD_BYTES) continue;
      yield Buffer.concat(pending);
      pending = [];
    }
  } catch (error) {
    failOnFile(error);
  }
  yield Buffer.concat(pending);
}

async function* decoded(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: ReturnType<typeof iconv.getDecoder> | undefined;
  let endedInReturn = false;
  for await (const bytes of chunks) {
    const encoding = decoder ? "" : (chardet.detect(bytes) ?? "");
    decoder ??= iconv.getDecoder(iconv.encodingExists(encoding) && encoding !== "ASCII" ? encoding : "utf8");
    const text = decoder.write(bytes);
    yield (endedInReturn ? text.replace(/^\n/, "") : text).replace(/\r\n?/g, "\n");
    endedInReturn = text.endsWith("\r");
  }
  yield `${decoder?.end() ?? ""}\n`;
}

/** Reads a file, or standard input for "-", in whatever encoding it was saved. */
export async function openText(file: string, maxBytes: number): Promise<Text> {
  const rest = decoded(bytesOf(file, maxBytes));
  const head: string = (await rest.next()).value ?? "";
  if (head.includes("\0")) {
    await rest.return(undefined);
    throw new Failure("is not text. Save a workbook as CSV, and unpack an archive first");
  }
  async function* chunks() {
    yield head;
    yield* rest;
  }
  return { head, chunks: chunks() };
}

/** The whole of a file of settings. */
export async function readText(file: string): Promise<string> {
  let text = "";
  for await (const chunk of (await openText(file, MEBIBYTE)).chunks) text += chunk;
  return text;
}
