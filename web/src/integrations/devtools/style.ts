export const PANEL_HEIGHT = 'max(50vh, min(280px, 100vh))'

export const STYLE = `
:host { all: initial !important }
* { box-sizing: border-box; margin: 0 }
.launcher, section {
  color-scheme: light dark;
  --ground: light-dark(#fff, #14181b);
  --raised: light-dark(#f3f5f6, #1d2327);
  --line: light-dark(#dde2e5, #2e373d);
  --muted: light-dark(#59666e, #9aa8b1);
  --good: light-dark(#0a6b61, #5fd6c5);
  --busy: light-dark(#1f5bc4, #8ab6ff);
  --warn: light-dark(#855000, #f0bd62);
  --bad: light-dark(#b52a1b, #ff9688);
  --mono: 12px / 1.6 ui-monospace, Menlo, Consolas, monospace;
  position: fixed;
  z-index: 2147483647;
  background: var(--ground);
  color: light-dark(#182126, #e5ebee);
  font: 13px / 1.5 system-ui, sans-serif;
}
:focus-visible { outline: 2px solid var(--busy); outline-offset: -2px }
button { border: 0; background: none; color: inherit; font: inherit; white-space: nowrap; cursor: pointer }

.launcher {
  inset: auto 16px 16px auto;
  padding: 6px 14px;
  border: 1px solid var(--line);
  border-radius: 16px;
  box-shadow: 0 2px 10px #0003;
  color: var(--good);
  font-weight: 600;
}
section {
  inset: auto 0 0;
  display: grid;
  grid-template: auto minmax(0, 1fr) / minmax(0, 1fr);
  height: ${PANEL_HEIGHT};
  border-top: 1px solid var(--line);
  box-shadow: 0 -6px 24px #0002;
}
section.tall { height: 100vh }

header, .bar { display: flex; gap: 8px; align-items: center; padding: 0 16px }
header { border-bottom: 1px solid var(--line); background: var(--raised) }
header strong { color: var(--good) }
.bar { padding-block: 10px; color: var(--muted) }
[role=tablist] { display: flex; flex: 1 1 auto; overflow-x: auto }
[role=tab] { padding: 10px 12px; color: var(--muted) }
[role=tab]:hover, [aria-selected=true] { color: inherit }
[aria-selected=true] { box-shadow: inset 0 -2px var(--good) }
[role=tabpanel] { overflow: auto; overscroll-behavior: contain }
.tool { padding: 3px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--ground) }
.tool:hover, .tool[aria-pressed=true] { border-color: var(--good); color: var(--good) }
textarea {
  flex: 1;
  padding: 8px 10px;
  border: 1px solid var(--line);
  border-radius: 6px;
  background: var(--raised);
  font: var(--mono);
  resize: vertical;
}

table { width: 100%; border-collapse: collapse }
th, td { padding: 7px 0 7px 16px; border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline }
th:last-child, td:last-child { padding-right: 16px }
th { position: sticky; top: 0; background: var(--ground); color: var(--muted); font-weight: 500; white-space: nowrap }
code { font: var(--mono); white-space: pre-wrap }
.grid code { display: block; width: max-content; max-width: 48ch; overflow-wrap: anywhere }
progress { display: block; width: 96px; height: 8px; accent-color: var(--busy) }
.muted, .note, ::placeholder { color: var(--muted) }
.unbroken { white-space: nowrap }
.partition { width: max-content; max-width: 30vw }
.note { padding: 10px 16px }

.badge, .advice, .problem { background: color-mix(in srgb, currentColor 11%, transparent) }
.badge { display: inline-block; margin-right: 4px; padding: 0 8px; border-radius: 10px; font-size: 12px; white-space: nowrap }
.advice, .problem { width: fit-content; margin-top: 4px; padding: 4px 10px; border-radius: 6px; overflow-wrap: anywhere }
:not(td) > .problem { margin: 10px 16px }
.advice code { font-weight: 600; user-select: all }
.plain { color: var(--muted) }
.good { color: var(--good) }
.busy { color: var(--busy) }
.warn, .advice { color: var(--warn) }
.bad, .problem { color: var(--bad) }

@media (width < 700px) {
  header { flex-wrap: wrap; gap: 0 8px; padding-top: 8px }
  header strong { flex: 1 }
  [role=tablist] { order: 1; width: 100% }
  [role=tab] { padding-inline: 7px }
}
`
