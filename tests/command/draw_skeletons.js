// Usage: node draw_skeletons.js PAGE.js SAMPLE.json
// Prints the number of bones that the skeleton player draws in the first frame of the sample.
const {readFileSync} = require('node:fs');
const {runInNewContext} = require('node:vm');

const [script, sample] = process.argv.slice(2).map(file => readFileSync(file, 'utf8'));
const createNode = name => ({name, selectedIndex: 0, valueAsNumber: 0, append() {}, setAttribute() {}});
const shapes = [];
const svg = {
  replaceChildren() {},
  appendChild(node) {
    shapes.push(node);
    return node;
  },
};
runInNewContext(`${script}\ncreatePlayerControls(container);`, {
  document: {querySelectorAll: () => [], createElement: createNode, createElementNS: (_, name) => createNode(name)},
  Option: class {},
  container: {dataset: {skeleton: sample}, firstChild: svg},
});
console.log(shapes.filter(shape => shape.name === 'line').length);
