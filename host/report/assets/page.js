// The report's interactive features: table sorting, figure variants, SVG download and skeleton playback.
// biome-ignore lint/suspicious/noRedundantUseStrict: the page embeds this file as a classic script, not as a module.
'use strict';

function createElement(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function createSelect(names, onchange) {
  return createElement('select', {onchange}, ...names.map(name => new Option(name)));
}

/** Numeric rows come first in both sort directions. */
function sortByColumn(heading) {
  const sign = heading.ariaSort === 'descending' ? 1 : -1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? 'ascending' : 'descending';
  const body = heading.closest('table').tBodies[0];
  const keyedRows = [...body.rows].map(row => {
    const text = row.cells[heading.cellIndex].textContent;
    return {row, text, number: /^\d+ [a-z]/.test(text) ? NaN : parseFloat(text)};
  });
  keyedRows.sort((a, b) => Number.isNaN(a.number) - Number.isNaN(b.number) ||
                 sign * (a.number - b.number || a.text.localeCompare(b.text, 'en', {numeric: true})));
  for (const {row} of keyedRows) body.append(row);
}

function saveFigure(figure) {
  const drawing = [...figure.querySelectorAll('svg')].find(svg => !svg.parentNode.hidden);
  const file = new Blob([new XMLSerializer().serializeToString(drawing)], {type: 'image/svg+xml'});
  const download = `${figure.querySelector('figcaption').textContent.replace(/[^\w.+-]+/g, '_')}.svg`;
  createElement('a', {href: URL.createObjectURL(file), download}).click();
}

const isPresent = joint => joint.some(value => value !== 0);

/**
 * In a clip without `zero_is_missing`, centering moved the first person's center joint to the origin, which `isPresent` rejects.
 * If the origin is inside the pose, this offsets each all-zero spine or root joint by one unit, so that it counts as present.
 */
function restoreCenterJoint(clip, {parents, spine}) {
  if (clip.zero_is_missing) return;
  const candidates = [...spine.flat(), ...parents.filter((parent, joint) => parent === joint)];
  for (const [pose] of clip.poses) {
    const joints = pose.filter(isPresent);
    const mean = pose[0].map((_, axis) => joints.reduce((sum, joint) => sum + joint[axis] / joints.length, 0));
    const computeDistance = point => Math.hypot(...point.map((value, axis) => value - mean[axis]));
    if (!joints.some(joint => computeDistance(joint) >= Math.hypot(...mean))) continue;
    for (const joint of candidates) if (!isPresent(pose[joint])) pose[joint][0] = 1;
  }
}

/** Returns [axis, sign] of the dominant direction of the first complete spine; +y if there is none. */
function findUpAxis(poses, spine) {
  const pose = poses.flat().find(joints => spine.flat().every(joint => isPresent(joints[joint])));
  if (!pose) return [1, 1];
  const computeMean = (joints, axis) => joints.reduce((sum, joint) => sum + pose[joint][axis] / joints.length, 0);
  const direction = pose[0].map((_, axis) => computeMean(spine[1], axis) - computeMean(spine[0], axis));
  const maxComponent = Math.max(...direction.map(Math.abs));
  const axis = direction.findIndex(length => Math.abs(length) === maxComponent);
  return maxComponent > 0 ? [axis, Math.sign(direction[axis])] : [1, 1];
}

function drawSkeleton(svg, {parents, spine}, clip, frame, degrees) {
  const [upAxis, sign] = findUpAxis(clip.poses, spine);
  const [horizontalAxis, depthAxis] = [0, 1, 2].filter(axis => axis !== upAxis);
  const radians = degrees * Math.PI / 180;

  // Scales to fit the joints of all frames, plus the anchor points within twice the joints' bounding radius.
  const joints = clip.poses.flat(2).filter(isPresent);
  const center = [0, 1, 2].map(axis => joints.reduce((sum, joint) => sum + (joint[axis] ?? 0), 0) / joints.length);
  const subtractCenter = point => center.map((mean, axis) => (point[axis] ?? 0) - mean);
  const computeRadius = points => points.reduce((radius, point) => Math.max(radius, Math.hypot(...subtractCenter(point))), 1);
  const anchors = (clip.anchors ?? []).filter((_, person) => clip.poses.some(poses => poses[person].some(isPresent)));
  const scale = 150 / Math.min(computeRadius([...joints, ...anchors.flat()]), 2 * computeRadius(joints));
  const projectPoint = point => {
    const p = subtractCenter(point);
    const [x, y] = [scale * (p[horizontalAxis] * Math.cos(radians) + p[depthAxis] * Math.sin(radians)), -sign * scale * p[upAxis]];
    const overflow = Math.max(1, Math.abs(x) / 222, Math.abs(y) / 152);
    return {x: 230 + x / overflow, y: 160 + y / overflow, isClamped: overflow > 1};
  };

  svg.replaceChildren();
  const addShape = (name, attributes) => {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  };
  for (const [person, pose] of clip.poses[frame].entries()) {
    for (const [index, joint] of pose.entries()) {
      if (!isPresent(joint)) continue;
      const color = person === 0 ? '#0072b2' : '#009e73', from = projectPoint(joint), to = projectPoint(pose[parents[index]]);
      if (isPresent(pose[parents[index]])) addShape('line', {x1: from.x, y1: from.y, x2: to.x, y2: to.y, stroke: color, 'stroke-width': 2});
      addShape('circle', {cx: from.x, cy: from.y, r: 2.5, fill: color});
    }
  }
  for (const {x, y, isClamped} of anchors.flat().map(projectPoint))
    addShape('circle', {class: 'anchor', cx: x, cy: y, r: 4.5, stroke: '#d55e00', fill: isClamped ? 'none' : '#d55e00', opacity: 0.8});
}

function createPlayerControls(container) {
  const data = JSON.parse(container.dataset.skeleton);
  for (const clip of data.clips) restoreCenterJoint(clip, data);
  const drawFrame = () => drawSkeleton(container.firstChild, data, data.clips[clipSelect.selectedIndex], frameSlider.valueAsNumber, rotation.valueAsNumber);
  const clipSelect = createSelect(data.clips.map(clip => `${clip.label} (${clip.name})`), drawFrame);
  const frameSlider = createElement('input', {type: 'range', max: data.clips[0].poses.length - 1, value: 0, oninput: drawFrame});
  const rotation = createElement('input', {type: 'range', min: -180, max: 180, value: 0, oninput: drawFrame});
  const advanceFrame = () => {
    frameSlider.value = (frameSlider.valueAsNumber + 1) % data.clips[0].poses.length;
    drawFrame();
  };
  let timer = null;
  const playButton = createElement('button', {className: 'play'}, 'Play');
  playButton.onclick = () => {
    timer = timer ? clearInterval(timer) : setInterval(advanceFrame, 80);
    playButton.textContent = timer ? 'Pause' : 'Play';
  };
  drawFrame();
  return [playButton, clipSelect, createElement('label', {}, 'frame', frameSlider), createElement('label', {}, 'rotation', rotation)];
}

for (const heading of document.querySelectorAll('th')) {
  heading.onclick = () => sortByColumn(heading);
  heading.onkeydown = event => event.key === 'Enter' && sortByColumn(heading);
}

for (const figure of document.querySelectorAll('figure')) {
  const controls = figure.appendChild(createElement('div', {className: 'controls'}));
  const variants = [...figure.querySelectorAll('[data-choice]')];
  const showVariant = index => {
    for (const variant of variants) variant.hidden = variant !== variants[index];
  };
  showVariant(0);
  if (variants.length > 1) controls.append(createSelect(variants.map(variant => variant.dataset.choice), event => showVariant(event.target.selectedIndex)));
  const skeleton = figure.querySelector('[data-skeleton]');
  if (skeleton) controls.append(...createPlayerControls(skeleton));
  controls.append(createElement('button', {className: 'save', onclick: () => saveFigure(figure)}, 'Save SVG'));
}
