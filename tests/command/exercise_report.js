// Operates the report's controls, then replaces the page body with the observed state as base64-encoded JSON.
(async () => {
  const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
  const table = document.querySelector('table');
  const readColumn = index => [...table.rows].map(row => row.cells[index].textContent);
  const observed = {title: document.title, labels: readColumn(0), sections: queryAll('h3').map(node => node.textContent)};

  for (const order of ['descending', 'ascending']) {
    table.rows[0].cells[1].click();
    observed[order] = readColumn(1).slice(1);
  }

  const scatterPlot = document.querySelector('[data-choice]').parentNode, select = scatterPlot.querySelector('select');
  observed.colours = [0, 1].map(index => {
    select.selectedIndex = index;
    select.dispatchEvent(new Event('change'));
    return new Set(queryAll('[data-choice]:not([hidden]) g circle', scatterPlot).map(dot => dot.getAttribute('fill'))).size;
  });

  const player = document.querySelector('.anchor').closest('figure'), svg = player.querySelector('svg');
  const initialMarkup = svg.innerHTML;
  player.querySelector('.play').click();
  await new Promise(resolve => setTimeout(resolve, 400));
  player.querySelector('.play').click();
  observed.moved = svg.innerHTML !== initialMarkup && !svg.innerHTML.includes('NaN');
  observed.anchors = queryAll('.anchor', player).length;

  // Intercepts each figure download and checks that it is well-formed SVG.
  observed.figures = queryAll('figure').length;
  observed.saved = [];
  window.Blob = class {
    constructor([text], {type}) {
      const file = new DOMParser().parseFromString(text, type);
      observed.saved.push(file.querySelector('parsererror') ? 'broken' : file.documentElement.nodeName);
    }
  };
  URL.createObjectURL = () => '#';
  HTMLAnchorElement.prototype.click = () => {};
  for (const button of queryAll('.save')) button.click();

  document.body.textContent = btoa(JSON.stringify(observed).replaceAll('±', '+-'));
})();
