// Usage: node capture.cjs CHROMIUM ADDRESS FILE.png
// Opens an example in headless Chromium and saves the screenshot that it offers once it has settled.
// Fails on a panic, on an error in the console, and on a warning that comes twice.

const { chromium } = require("playwright-core");

const [executablePath, address, file] = process.argv.slice(2);
const PATIENCE_MINUTES = 20;

// SwiftShader draws both WebGPU and WebGL2 without a GPU.
const FLAGS = [
  "--enable-unsafe-webgpu",
  "--enable-unsafe-swiftshader",
  "--enable-features=Vulkan",
  "--use-webgpu-adapter=swiftshader",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
  "--disable-gpu-watchdog",
];

// Chromium reports the errors of both graphics interfaces as mere warnings.
const ERROR = /ERROR|panicked|GL_INVALID|INVALID_OPERATION|is invalid|While (calling|encoding|validating)/;

/** Rejects at the first fault on the page. */
function watch(page) {
  const warnings = new Set();
  return new Promise((_, reject) => {
    page.on("pageerror", reject);
    page.on("crash", () => reject(new Error("The page crashed")));
    page.on("console", (message) => {
      // Bevy's log has styles after its text.
      const text = message.text().replaceAll("%c", "").replace(/ color: .*/s, "").replace(/\S*\/registry\/src\/[^/]*\//, "");
      console.log(text);
      if (message.type() === "error" || ERROR.test(text)) {
        reject(new Error("There is an error in the console"));
      } else if (text.startsWith("WARN src/") && warnings.has(text)) {
        reject(new Error("One of our warnings came twice"));
      }
      warnings.add(text);
    });
  });
}

async function capture() {
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  try {
    const page = await browser.newPage();
    const screenshot = page.waitForEvent("download", { timeout: PATIENCE_MINUTES * 60_000 });
    const saved = Promise.all([screenshot, page.goto(address)]).then(([download]) => download.saveAs(file));
    await Promise.race([watch(page), saved]);
  } finally {
    await browser.close();
  }
}

capture().catch((error) => {
  console.error(error);
  process.exit(1);
});
