"use strict";
// Words reach the page through textContent alone, so no word is ever markup.
const { words, dim, vectors: encoded } = JSON.parse(document.getElementById("data").textContent);
const vectors = Int8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
const rows = new Map(words.map((word, row) => [word, row]));
const [query, message, list] = ["query", "message", "neighbors"].map((id) => document.getElementById(id));
const marks = new Map([...document.querySelectorAll("#map g")].map((mark) => [mark.firstChild.textContent, mark]));

function dot(first, second) {
  let sum = 0;
  for (let at = 0; at < dim; at++) sum += vectors[first * dim + at] * vectors[second * dim + at];
  return sum;
}
const norms = words.map((_, row) => Math.sqrt(dot(row, row)) || 1);

function nearest(row) {
  return words
    .map((word, other) => [word, dot(row, other) / (norms[row] * norms[other])])
    .filter((_, other) => other !== row)
    .sort((first, second) => second[1] - first[1])
    .slice(0, 10);
}

function entry([word, cosine]) {
  const [item, button, name, figure] = ["li", "button", "bdi", "span"].map((tag) => document.createElement(tag));
  name.textContent = word;
  figure.textContent = cosine === undefined ? "" : cosine.toFixed(2);
  button.style.setProperty("--share", `${100 * Math.max(cosine ?? 0, 0)}%`);
  button.addEventListener("click", () => lookUp(word));
  button.append(name, figure);
  item.append(button);
  return item;
}

function show() {
  const plain = query.value.trim().normalize("NFKC").toLowerCase();
  const word = [query.value, query.value.trim(), plain, plain.replaceAll(" ", "_")].find((form) => rows.has(form));
  const known = word !== undefined;
  const completions = () => words.filter((other) => plain && other.toLowerCase().startsWith(plain)).slice(0, 10);
  const found = known ? nearest(rows.get(word)) : completions().map((other) => [other]);
  message.textContent = known || !plain ? "" : `“${query.value}” is not among the words on this page.`;
  list.replaceChildren(...found.map(entry));
  const near = new Set([word, ...found.map(([other]) => other)]);
  for (const [other, mark] of marks) mark.classList.toggle("near", known && near.has(other));
}

function lookUp(word) {
  query.value = word;
  show();
}

query.addEventListener("input", show);
for (const [word, mark] of marks) {
  mark.addEventListener("click", () => {
    lookUp(word);
    list.scrollIntoView({ block: "nearest" });
  });
}
lookUp([...marks.keys()][marks.size >> 1]);
