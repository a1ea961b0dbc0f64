// Finds the words of a search in a question, and marks them.
"use strict";

// A word ends where these end. Chinese and other scripts without spaces are found anywhere.
const UNSPACED = "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3005\\u3040-\\u9fff\\uf900-\\ufaff";
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const INVISIBLE = "[\\u00ad\\u200b\\u200e\\u200f\\u2060]*";
const LOOK_ALIKES = ["'‘’‚‛", '"“”„‟', "-‐‑–—"];

// An apostrophe does not end "won't", nor a point "2.5". But "Ada" is a whole word in "Ada's".
const WORD_START = `(?<!${LETTER})(?!(?<=${LETTER}['’])(?:[dmst]|ll|re|ve)(?!${LETTER}))`;
const WORD_END = `(?!${LETTER})(?!['’](?!s(?!${LETTER}))${LETTER})`;
const NUMBER_START = `(?<!${LETTER}|\\d[.,])`;
const NUMBER_END = `(?!${LETTER}|[.,]\\d)`;

// Returns the words of a text, without the quotes and commas around them.
function wordsOf(text) {
  const words = text.normalize("NFKC").split(/\s+|_{3,}|,(?!\d)|[;、]/);
  const bare = words.map((word) => word.replace(/^["'`‘“„«(]+|["'’”»).:!?。]+$/g, ""));
  return bare.filter(Boolean);
}

const patternsOf = (search) => wordsOf(search).map(patternOf);

function patternOf(word) {
  const characters = [...word];
  const isLetter = (character) => new RegExp(LETTER, "u").test(character);
  const edge = (character, ofNumber, ofWord) => {
    if (/\d/.test(character)) return ofNumber;
    return isLetter(character) ? ofWord : "";
  };
  const start = edge(characters[0], NUMBER_START, WORD_START);
  const end = edge(characters.at(-1), NUMBER_END, WORD_END);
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

// A part of an id is never found, because "phase 2" must not find the id "trial-2".
function isWholeId(id, patterns) {
  const isSought = (word) => patterns.some((pattern) => word.match(pattern)?.[0] === word);
  const words = wordsOf(id);
  return words.length > 0 && words.every(isSought);
}

// Every word of the search must occur, in any order.
function hasAll({ id, query, answers }, patterns) {
  if (!patterns.length) return true;
  const parts = [isWholeId(id, patterns) ? id : "", ...query, ...answers];
  const text = parts.join("\n").normalize("NFKC");
  return patterns.every((pattern) => pattern.test(text));
}

// Returns the text in pieces, of which those that match a pattern are marked.
function marked(text, patterns) {
  if (!patterns.length) return [text];
  const any = new RegExp(`(${patterns.map(({ source }) => source).join("|")})`, "iu");
  return text.split(any).map((piece, i) => (i % 2 ? element("mark", "found", piece) : piece));
}
