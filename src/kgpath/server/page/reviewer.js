// The name that goes with this tab's decisions. A new tab starts with the last one that was typed in this browser.

const field = document.getElementById("reviewer");

field.value = sessionStorage.getItem("reviewer") ?? localStorage.getItem("reviewer") ?? "";
field.addEventListener("input", () => {
  for (const storage of [sessionStorage, localStorage]) storage.setItem("reviewer", field.value);
});

export const reviewer = () => field.value.trim();
