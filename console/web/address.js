// The address holds the page with its filters, order and page numbers, and its history entry the scroll position.
// So Back, a reload and a copied address all bring the same view.

const parts = () => location.hash.match(/^(?:#\/(\w*)\??(.*))?/);
let wantedScroll = 0;
let saving = 0;

export const pageName = () => parts()[1];
export const parameters = () => Object.fromEntries(new URLSearchParams(parts()[2]));

export function addressOf(page, values = {}) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0)));
  return `#/${page}${query && "?"}${query}`;
}

// An empty value removes its parameter.
export const remember = (changes) => history.replaceState(history.state, "", addressOf(pageName() || "", { ...parameters(), ...changes }));

export function resetScroll() {
  clearTimeout(saving);
  wantedScroll = (history.state || {}).scroll || 0;
  scrollTo(0, 0);
}

// Call it after each drawing, since a page is too short until its data has come.
export function restoreScroll() {
  if (wantedScroll === 0) return;
  scrollTo(0, wantedScroll);
  if (scrollY >= wantedScroll - 1) wantedScroll = 0;
}

function saveScroll() {
  if (wantedScroll === 0) history.replaceState({ scroll: scrollY }, "");
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(saveScroll, 200);
});
addEventListener("click", saveScroll, true);
for (const own of ["wheel", "touchmove", "keydown", "pointerdown"]) addEventListener(own, () => void (wantedScroll = 0), { passive: true });
