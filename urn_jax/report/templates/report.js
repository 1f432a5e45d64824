// Each control acts on the pictures of its own section or article.
document.addEventListener("input", ({ target }) => {
  const article = target.closest("section, article");
  if (target.dataset.shows) {
    for (const layer of article.querySelectorAll("." + target.dataset.shows)) {
      layer.hidden = !target.checked;
    }
  } else if (target.type === "range") {
    // Brings the background to mid-grey, and stretches the tones around it.
    const gain = 2 ** target.value;
    for (const image of article.querySelectorAll("[data-level]")) {
      const brightness = 0.5 / image.dataset.level;
      image.style.filter =
        gain > 1 ? `brightness(${brightness}) contrast(${gain / brightness})` : "";
    }
  }
});

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
