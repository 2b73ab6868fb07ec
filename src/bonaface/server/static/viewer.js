import { element } from "./common.js";

const MAX_ZOOM = 8;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function slider(text, properties, onInput) {
  const input = element("input", { type: "range", ...properties });
  input.addEventListener("input", () => onInput(input.valueAsNumber));
  return [element("label", { className: "slider" }, element("span", {}, text), input), input];
}

/** A picture that zooms and pans by mouse, touch or keys, under a heat map that can be faded. */
export function viewer(caption, source, heatSource) {
  const heat = heatSource && element("img", { src: heatSource, alt: "Heat map", className: "heat" });
  const layers = element("div", { className: "layers" }, element("img", { src: source, alt: caption }), heat);
  const frame = element("div", { className: "frame", tabIndex: 0, role: "group" }, layers);
  frame.ariaLabel = `${caption}. Plus and minus zoom, and the arrow keys move.`;

  // The offset is a share of the frame, so that it survives a change of the window's size.
  let zoom = 1, x = 0, y = 0;
  function move(byX, byY) {
    [x, y] = [clamp(x + byX, 1 - zoom, 0), clamp(y + byY, 1 - zoom, 0)];
    layers.style.transform = `translate(${x * 100}%, ${y * 100}%) scale(${zoom})`;
    frame.classList.toggle("zoomed", zoom > 1);
  }
  function zoomTo(wanted, aboutX = 0.5, aboutY = 0.5) {
    const growth = clamp(wanted, 1, MAX_ZOOM) / zoom;
    zoomInput.value = zoom *= growth;
    move((aboutX - x) * (1 - growth), (aboutY - y) * (1 - growth));
  }
  function zoomAtPointer(wanted, event) {
    const box = frame.getBoundingClientRect();
    zoomTo(wanted, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  }
  const [zoomControl, zoomInput] = slider("Zoom", { min: 1, max: MAX_ZOOM, step: 0.25, value: 1 }, zoomTo);

  frame.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) move(...ARROWS[event.key].map((step) => step / 10));
    else if (["+", "=", "-"].includes(event.key)) zoomTo(event.key === "-" ? zoom / 1.25 : zoom * 1.25);
    else return;
    event.preventDefault();
  });
  frame.addEventListener("wheel", (event) => {
    if (document.activeElement !== frame && !event.ctrlKey) return; // Otherwise the page should scroll.
    event.preventDefault();
    zoomAtPointer(zoom * 1.25 ** -Math.sign(event.deltaY), event);
  });
  frame.addEventListener("dblclick", (event) => zoomAtPointer(zoom > 1 ? 1 : 3, event));
  frame.addEventListener("pointerdown", (event) => frame.setPointerCapture(event.pointerId));
  frame.addEventListener("pointermove", (event) => {
    if (!frame.hasPointerCapture(event.pointerId)) return;
    move(event.movementX / frame.clientWidth, event.movementY / frame.clientHeight);
  });

  const figure = element("figure", {}, element("figcaption", {}, caption), frame, zoomControl);
  if (heat) {
    const fade = (percent) => (heat.style.opacity = percent / 100);
    figure.append(slider("Heat map", { min: 0, max: 100, step: 5, value: 70 }, fade)[0]);
    fade(70);
  }
  return figure;
}
