import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };

const read = (path) => readFileSync(path, "utf8");
const manual = readdirSync("docs", { recursive: true }).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const pages = ["README.md", "CHANGELOG.md", ...manual];
const everyMatch = (pattern) =>
  pages.flatMap((page) => [...read(page).matchAll(pattern)].map(([, ...parts]) => [page, ...parts]));

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(everyMatch(/<!-- (examples\/\S+) -->\n```\w*\n(.*?)```/gs))("%s shows %s as it is", (_, file, shown) => {
  expect(shown).toBe(read(file));
});

test("every link within the project leads somewhere", () => {
  const links = everyMatch(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g);
  const broken = links.filter(([page, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(manual.length);
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  expect(manual.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});

test("every script that is named exists", () => {
  const named = new Set(everyMatch(/npm run (\w[\w:-]*)/g).map(([, script]) => script));
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining([...named]));
});
