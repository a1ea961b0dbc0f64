// Under every figure, a link that saves it for a slide.
document.addEventListener("DOMContentLoaded", () => {
  const page = location.pathname.split("/").pop().replace(".html", "");
  document.querySelectorAll(".cell_output img").forEach((image, i) => {
    const link = document.createElement("a");
    link.href = image.src;
    link.download = `${page}_${i + 1}.${image.src.split(".").pop()}`;
    link.className = "save";
    link.textContent = "Save this figure";
    image.after(link);
  });
});
