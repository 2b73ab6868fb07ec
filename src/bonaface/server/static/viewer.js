import { element } from "./common.js";

const MAX_ZOOM = 8;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Make figures zoom and pan as one, by mouse, touch or keys. Returns the controls that they share. */
export function viewer(figures) {
  const frames = figures.map(framed);
  const controls = element("div", { className: "controls" }, zooming(frames));
  const heatMaps = figures.flatMap((figure) => [...figure.querySelectorAll(".heat")]);
  if (heatMaps.length) {
    const fade = (percent) => heatMaps.forEach((each) => (each.style.opacity = percent / 100));
    controls.append(slider("Heat map", { min: 0, max: 100, step: 5, value: 70 }, fade));
    fade(70);
  }
  const other = figures.find((figure) => figure.querySelector('[data-picture="live_face"], [data-picture="previous_face"]'));
  if (other && other !== figures[0]) controls.append(flickering(figures[0], other));
  return controls;
}

function slider(text, properties, onInput) {
  const input = element("input", { type: "range", ...properties, oninput: () => onInput(input.valueAsNumber) });
  return element("label", { className: "slider" }, element("span", {}, text), input);
}

const captionOf = (figure) => figure.querySelector("figcaption").textContent;

function framed(figure) {
  const frame = element("div", { className: "frame", tabIndex: 0, role: "group" });
  frame.ariaLabel = `${captionOf(figure)}. Plus and minus zoom, and the arrow keys move.`;
  const layers = figure.querySelector(".layers");
  layers.replaceWith(frame);
  frame.append(layers);
  return frame;
}

function zooming(frames) {
  // The offset is a share of the frame, so that it survives a change of the window's size.
  let zoom = 1, x = 0, y = 0;
  function move(byX, byY) {
    [x, y] = [clamp(x + byX, 1 - zoom, 0), clamp(y + byY, 1 - zoom, 0)];
    for (const frame of frames) {
      frame.firstChild.style.transform = `translate(${x * 100}%, ${y * 100}%) scale(${zoom})`;
      frame.classList.toggle("zoomed", zoom > 1);
    }
  }
  function zoomTo(wanted, aboutX = 0.5, aboutY = 0.5) {
    const growth = clamp(wanted, 1, MAX_ZOOM) / zoom;
    control.lastChild.value = zoom *= growth;
    move((aboutX - x) * (1 - growth), (aboutY - y) * (1 - growth));
  }
  function zoomAtPointer(wanted, event) {
    const box = event.currentTarget.getBoundingClientRect();
    zoomTo(wanted, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  }
  const control = slider("Zoom", { min: 1, max: MAX_ZOOM, step: 0.25, value: 1 }, zoomTo);

  for (const frame of frames) {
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
  }
  return control;
}

/** A button that shows two aligned faces in turn, in the frame of the first. Whatever differs seems to move. */
function flickering(figure, other) {
  const [own, theirs] = [figure, other].map((each) => each.querySelector("img"));
  own.parentElement.append(element("img", { src: theirs.src, alt: "", className: "in-turn" }));
  figure.querySelector("figcaption").append(element("span", { className: "in-turn", ariaHidden: true }, captionOf(other)));
  const button = element("button", { type: "button", className: "flicker second", ariaPressed: false }, "Flicker");
  button.onclick = () => (button.ariaPressed = figure.classList.toggle("flickering"));
  // A detector of your own may frame the face in another way.
  own.onload = theirs.onload = () => (button.hidden = own.naturalWidth !== theirs.naturalWidth);
  return button;
}
