// A list of the API that is searched and read a page at a time.

import { address, read } from "./api.js";
import { loading, note, searchBox } from "./controls.js";
import { h } from "./dom.js";
import { watch } from "./watch.js";

const TYPING_MILLISECONDS = 150;

export class Listing {
  #earlier = []; // The cursors of the pages before this one.
  #typing;

  /** `query` holds the route's parameters. `onChange` is told of those that change, and `pause` is as in `watch`. */
  constructor(signal, path, query, { pause, onChange } = {}) {
    Object.assign(this, { signal, query, onChange });
    this.page = watch(signal, (own) => read(address(path, this.query), { signal: own }), pause);
  }

  /** Change some parameters, and start from the newest unless `cursor` is one of them. */
  change(parameters) {
    if (!parameters.cursor) this.#earlier = [];
    const changed = { cursor: null, ...parameters };
    Object.assign(this.query, changed);
    this.onChange?.(changed);
    return this.page.refresh();
  }

  searchBox(label) {
    return searchBox(label, this.query.search, (search) => {
      this.query.search = search;
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.signal.aborted || this.change({ search }), TYPING_MILLISECONDS);
    });
  }

  view(viewItem, whenEmpty) {
    const { value, refusal } = this.page;
    if (!value) return refusal ? note(refusal.message) : loading();
    const items = value.items.map(viewItem).filter(Boolean);
    const empty = this.query.search ? "Nothing matches the search." : whenEmpty;
    return [items.length ? h("ul.items", items) : h("p.empty", empty), this.#pager(value.next)];
  }

  #pager(next) {
    const { cursor } = this.query;
    const newer = () => this.change({ cursor: this.#earlier.pop() });
    const older = () => {
      const following = new URL(next).searchParams.get("cursor");
      if (following !== cursor) this.#earlier.push(cursor);
      return this.change({ cursor: following });
    };
    return (
      (cursor || next) &&
      h("div.row.end", [
        h("button.newer", { disabled: !cursor, onclick: newer }, "Newer"),
        h("button.older", { disabled: !next, onclick: older }, "Older"),
      ])
    );
  }
}
