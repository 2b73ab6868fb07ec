// Pictures are drawn from the preview, so they are upright and unmirrored in every browser.
const FRAME = { width: 240, height: 320, bytes: 5000, qualities: [0.3, 0.7] };
const STILL = { side: 640, quality: 0.85 };
const DOCUMENT = { side: 2400, quality: 0.9, smallBytes: 700_000 };

function draw(source, [x, y, sourceWidth, sourceHeight], width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
  context.drawImage(source, x, y, sourceWidth, sourceHeight, 0, 0, width, height);
  return canvas;
}

function whole(source, width, height, side) {
  const scale = Math.min(side / Math.max(width, height), 1);
  return draw(source, [0, 0, width, height], Math.round(width * scale), Math.round(height * scale));
}

/** `toBlob` waits until the browser is idle, which can be a second. */
function jpeg(canvas, quality) {
  const bytes = atob(canvas.toDataURL("image/jpeg", quality).split(",")[1]);
  return new Blob([Uint8Array.from(bytes, (letter) => letter.charCodeAt(0))], { type: "image/jpeg" });
}

export class Camera {
  #frameQuality = 0.5;

  constructor(video) {
    this.video = video;
  }

  get isOn() {
    return this.video.srcObject?.active ?? false;
  }

  async turnOn() {
    const video = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 } };
    this.video.srcObject = await navigator.mediaDevices.getUserMedia({ video });
    await this.video.play();
  }

  turnOff() {
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.srcObject = null;
  }

  /** All that the camera sees now. */
  shot() {
    return whole(this.video, this.video.videoWidth, this.video.videoHeight, STILL.side);
  }

  /** A shot, sharp enough to be judged. */
  still(shot = this.shot()) {
    return jpeg(shot, STILL.quality);
  }

  /** The part of a shot that the preview shows. The quality follows the scene, to keep frames near one size. */
  frame(shot) {
    const { width, height, bytes, qualities: [lowest, highest] } = FRAME;
    const scale = Math.min(shot.width / width, shot.height / height);
    const middle = [(shot.width - width * scale) / 2, (shot.height - height * scale) / 2, width * scale, height * scale];
    const frame = jpeg(draw(shot, middle, width, height), this.#frameQuality);
    this.#frameQuality = Math.min(Math.max((this.#frameQuality * bytes) / frame.size, lowest), highest);
    return frame;
  }
}

/** A phone's photo would take minutes on a slow link. One that is small, or unknown to this browser, goes as it is. */
export async function reduced(file) {
  const picture = file.size > DOCUMENT.smallBytes && (await createImageBitmap(file).catch(() => null));
  if (!picture) return file;
  return new File([jpeg(whole(picture, picture.width, picture.height, DOCUMENT.side), DOCUMENT.quality)], "document.jpg");
}
