// What the compiler wrote into the page. The modules of `views/report` describe its parts.
//
// Whatever can be selected has an id, which is also the name of its node in the pictures: v3 is a variable, q0 a query,
// u1 a utility, b7 a bag, k5 a block, and n12 a single node of a circuit. Users' names are never keys of an object.

export const data = globalThis.bncompile;

/** The variables, the queries and the utilities, by id. */
export const items = new Map(data.items.map((item) => [item.id, { ...item, children: [], tables: [] }]));
export const itemsByName = new Map([...items.values()].map((item) => [item.name, item]));

for (const item of items.values()) for (const parent of item.parents) items.get(parent).children.push(item.id);
for (const table of data.tables) for (const owner of table.owners) items.get(owner).tables.push(table);

export const isBag = (id) => id?.[0] === "b";
export const isBlock = (id) => id?.[0] === "k";
export const isNode = (id) => id?.[0] === "n";
export const numberOf = (id) => Number(id.slice(1));

/** Returns the numbers from zero up to, but without, `length`. */
export const range = (length) => Array.from({ length }, (_, i) => i);
export const product = (numbers) => numbers.reduce((total, number) => total * number, 1);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Returns where a cell lies along each axis of a table that is in C order. */
export function coordinatesOf(cell, shape) {
  return shape.map((size, axis) => Math.floor(cell / product(shape.slice(axis + 1))) % size);
}
