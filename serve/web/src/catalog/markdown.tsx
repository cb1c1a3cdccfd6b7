/** A publisher's description. It becomes nodes and never HTML, so any markup in it stays text. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Table } from "../ui/parts";
import { OutsideLink } from "./link";

/** The lexer's time can grow with the square of the length, so longer text is shown as it is. */
const LONGEST_MARKDOWN = 20_000;

const ENTITIES = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", deg: "°" }),
);

/** The lexer resolves numeric references, and leaves the named ones to a parser of HTML. */
const decoded = (text: string): string =>
  text.replace(/&(\w+);/g, (whole, name) => ENTITIES.get(name) ?? whole);

const nodesOf = (tokens: Token[]): ComponentChildren =>
  tokens.map((token) => nodeOf(token as MarkedToken));

function tableOf({ header, rows }: Tokens.Table): VNode {
  const columns = header.map(({ text }, i) => ({
    heading: text,
    cell: (row: Tokens.TableCell[]) => nodesOf(row[i]?.tokens ?? []),
  }));
  return <Table label="Table in the description" columns={columns} items={rows} />;
}

function nodeOf(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{nodesOf(token.tokens)}</p>;
    case "heading":
      return <h4>{nodesOf(token.tokens)}</h4>;
    case "blockquote":
      return <blockquote>{nodesOf(token.tokens)}</blockquote>;
    case "list":
      if (!token.ordered) return <ul>{nodesOf(token.items)}</ul>;
      return <ol start={Number(token.start)}>{nodesOf(token.items)}</ol>;
    case "list_item":
      return <li>{nodesOf(token.tokens)}</li>;
    case "table":
      return tableOf(token);
    case "strong":
    case "em":
    case "del":
      return <token.type>{nodesOf(token.tokens)}</token.type>;
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "br":
    case "hr":
      return <token.type />;
    // To load an image would tell its host who reads the record, so an image is a link too.
    case "image":
    case "link":
      return (
        <OutsideLink href={decoded(token.href)}>
          {token.text ? nodesOf(token.tokens) : token.href}
        </OutsideLink>
      );
    case "text":
      return token.tokens ? nodesOf(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "def":
      return null;
    default:
      return token.raw;
  }
}

function render(text: string): ComponentChildren {
  try {
    return text.length > LONGEST_MARKDOWN ? text : nodesOf(Lexer.lex(text));
  } catch {
    // Thousands of nested quotations overflow the stack.
    return text;
  }
}

export function Markdown({ text }: { text: string }): VNode {
  return <div class="markdown">{useMemo(() => render(text), [text])}</div>;
}
