// A camera that films someone who does what the page asks, or else plays `recording` whatever it asks.
async ({ rest, moves, frameRate, reactionS, recording, slowdown }) => {
  const [now, later] = [performance.now.bind(performance), window.setTimeout.bind(window)];
  performance.now = () => now() / slowdown;
  window.setTimeout = (action, ms) => later(action, ms * slowdown);
  const decoded = new Map();
  for (const src of new Set([rest, ...Object.values(moves).flat()])) {
    const bytes = Uint8Array.from(atob(src), (letter) => letter.charCodeAt(0));
    decoded.set(src, await createImageBitmap(new Blob([bytes])));
  }
  const { width, height } = decoded.get(rest);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const [message, stage] = ["message", "stage"].map((id) => document.getElementById(id));
  const still = (seconds) => Array(Math.round(seconds * frameRate)).fill(rest);
  let coming = [];
  window.shown = [];
  new MutationObserver(() => {
    const [cue, number] = [stage.dataset.cue, parseInt(message.textContent)];
    window.shown.push({ cue, at: performance.now() / 1000 });
    if (recording && number === 1) coming = recording.flatMap((move) => [...still(1.2), ...moves[move]]);
    // A move that is under way is finished first.
    if (!recording && number) coming = [...coming, ...still(Math.max(reactionS - coming.length / frameRate, 0)), ...moves[cue]];
  }).observe(message, { childList: true });
  setInterval(() => context.drawImage(decoded.get(coming.shift() ?? rest), 0, 0), (1000 / frameRate) * slowdown);
  navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
}
