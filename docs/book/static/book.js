// Put a link under every figure that saves it for a slide.
document.addEventListener("DOMContentLoaded", () => {
  const page = location.pathname.split("/").pop().replace(".html", "");
  document.querySelectorAll("article img").forEach((image, i) => {
    const link = document.createElement("a");
    link.href = image.src;
    link.download = `${page}_${i + 1}.${image.src.split(".").pop()}`;
    link.className = "save";
    link.textContent = "Save this figure";
    (image.closest("a") ?? image).after(link);
  });
});

// In a site that was opened from disk, a browser shows a file that it was asked to download.
// It does save data that the page holds, so files.js has a copy of each such file.
const filesScript = new URL("files.js", document.currentScript.src);

function loadFiles() {
  return window.bookFiles ?? new Promise((resolve) => {
    const script = document.createElement("script");
    script.src = filesScript;
    script.onload = () => resolve(window.bookFiles);
    document.head.append(script);
  });
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[download]");
  if (link?.protocol !== "file:" || link.pathname.endsWith(".zip")) return;
  event.preventDefault();
  const name = link.pathname.split("/").pop();
  const bytes = Uint8Array.from(atob((await loadFiles())[name]), (byte) => byte.charCodeAt(0));
  const saver = document.createElement("a");
  saver.href = URL.createObjectURL(new Blob([bytes]));
  saver.download = link.download || name;
  saver.click();
});
