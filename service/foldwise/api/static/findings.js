// Shows findings and refusals.

import { firstFew, tag } from "./controls.js";
import { h } from "./dom.js";
import { describePatch } from "./patch.js";
import { prose } from "./words.js";

export const SEVERITIES = ["refused", "critical", "warning", "info"];
const FIRST_SHOWN = 4;

/** One finding, or a refusal in its shape. `fixing` has the resolved `spec`, the button's `label`, and `apply`. */
export function notice({ severity, message, code, fix, where }, fixing) {
  const props = { class: severity, "data-code": code, role: severity === "refused" && "alert", tabindex: -1 };
  return h("div.notice", props, [
    h("p", tag(severity), " ", where && h("span.note", where, ": "), prose(message)),
    fix &&
      fixing &&
      h("button.fix", { onclick: () => fixing.apply(fix) }, h("b", fixing.label), " ", describePatch(fixing.spec, fix)),
  ]);
}

/** Several, the gravest first. No critical finding is folded away. */
export function notices(id, findings, fixing) {
  const sorted = findings.toSorted(
    (one, other) => SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity),
  );
  const grave = findings.filter(({ severity }) => severity === "critical");
  const shown = firstFew(`more-${id}`, sorted, Math.max(FIRST_SHOWN, grave.length), (finding) =>
    notice(finding, fixing),
  );
  return findings.length > 0 && h("div.notices", shown);
}
