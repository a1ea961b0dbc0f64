// Finds the words of a search in a question, and marks them.
"use strict";

// A word ends where these end. Chinese and other scripts without spaces are found anywhere.
const UNSPACED = "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3005\\u3040-\\u9fff\\uf900-\\ufaff";
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const INVISIBLE = "[\\u00ad\\u200b\\u200e\\u200f\\u2060]*";
const LOOK_ALIKES = ["'‘’‚‛", '"“”„‟', "-‐‑–—"];

// Returns a pattern for each word of the search, without the quotes and commas around it.
function patternsOf(search) {
  const words = search.normalize("NFKC").split(/\s+|_{3,}|,(?!\d)|[;、]/);
  const bare = words.map((word) => word.replace(/^["'`‘“„«(]+|["'’”»).:!?。]+$/g, ""));
  return bare.filter(Boolean).map(patternOf);
}

function patternOf(word) {
  const characters = [...word];
  const isLetter = (character) => new RegExp(LETTER, "u").test(character);
  const start = isLetter(characters[0]) ? `(?<!${LETTER})` : "";
  const end = isLetter(characters.at(-1)) ? `(?!${LETTER})` : "";
  // A tokenised file has spaces around its marks, so IL-6 must find "IL - 6".
  const pieces = characters.map((character, i) => {
    const touchesMark = i > 0 && !(isLetter(character) && isLetter(characters[i - 1]));
    return (touchesMark ? " *" : "") + anySpellingOf(character);
  });
  return new RegExp(start + pieces.join(INVISIBLE) + end, "iu");
}

function anySpellingOf(character) {
  const alike = LOOK_ALIKES.find((group) => group.includes(character));
  const codes = [...(alike ?? character)].map((one) => `\\u{${one.codePointAt(0).toString(16)}}`);
  return `[${codes.join("")}]${alike ? "{1,2}" : ""}`;
}

// Every word of the search must occur, in any order.
function hasAll({ id, query, answers }, patterns) {
  if (!patterns.length) return true;
  const text = [id, ...query, ...answers].join("\n").normalize("NFKC");
  return patterns.every((pattern) => pattern.test(text));
}

// Returns the text in pieces, of which those that match a pattern are marked.
function marked(text, patterns) {
  if (!patterns.length) return [text];
  const any = new RegExp(`(${patterns.map(({ source }) => source).join("|")})`, "iu");
  return text.split(any).map((piece, i) => (i % 2 ? element("mark", "found", piece) : piece));
}
