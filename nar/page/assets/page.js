// The server draws everything. This only swaps in a frame's details, restarts the race and takes a pasted picture.
(() => {
  function showFrame(event) {
    const frame = event.target.closest?.(".nar .frame");
    if (!frame || frame.classList.contains("shown")) return;
    const method = frame.closest(".method");
    for (const old of method.querySelectorAll(".shown")) old.classList.remove("shown");
    frame.classList.add("shown");
    method.querySelector(`.queries [data-patch="${frame.dataset.patch}"]`)?.classList.add("shown");
    method.querySelector(".inspector").replaceChildren(frame.querySelector("template").content.cloneNode(true));
  }

  function replay(event) {
    const race = event.target.closest?.(".nar .replay")?.closest(".race");
    if (!race) return;
    race.classList.remove("playing");
    void race.offsetWidth; // Lets the browser see the class gone, so that the animations start again.
    race.classList.add("playing");
  }

  function paste(event) {
    const input = document.querySelector("#picture input[type=file]");
    if (!input || !event.clipboardData.files.length) return;
    input.files = event.clipboardData.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }

  for (const type of ["pointerover", "focusin", "click"]) document.addEventListener(type, showFrame);
  document.addEventListener("click", replay);
  document.addEventListener("paste", paste);
})();
