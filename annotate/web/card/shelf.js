// Values that survive a reload. Each has a key of its own, so that two tabs overwrite nothing.
export class Shelf {
  constructor({ desk, mode }, name) {
    this.prefix = `annotate/${desk}/${mode}/${name}/`;
    // Holds what the browser refuses to store, as in some private windows.
    this.unstored = new Map();
  }

  set(id, value) {
    try {
      localStorage.setItem(this.prefix + id, JSON.stringify(value));
      this.unstored.delete(id);
    } catch {
      this.unstored.set(id, value);
    }
  }

  get(id) {
    try {
      return this.unstored.get(id) ?? JSON.parse(localStorage.getItem(this.prefix + id));
    } catch {
      return null;
    }
  }

  delete(id) {
    this.unstored.delete(id);
    if (this.get(id)) localStorage.removeItem(this.prefix + id);
  }

  ids() {
    let keys = [];
    try {
      keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    } catch {
      // Storage is switched off.
    }
    return [...new Set([...keys.map((key) => key.slice(this.prefix.length)), ...this.unstored.keys()])];
  }

  values() {
    return this.ids().map((id) => this.get(id)).filter(Boolean);
  }
}
