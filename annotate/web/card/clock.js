const MINUTE = 60_000;
const LONGEST_READ = 3 * MINUTE;
const A_BREAK = 5 * MINUTE;

// Active time, for an item's duration and for break reminders.
export class Clock {
  constructor() {
    this.lastActive = this.lastCounted = Date.now();
    this.sinceBreak = 0;
  }

  // The seconds worked since the last call. A long silence counts as a long read, and no more.
  tick() {
    const now = Date.now();
    const worked = this.hidden ? 0 : Math.min(Math.max(0, now - this.lastCounted), LONGEST_READ);
    this.sinceBreak = now - this.lastActive >= A_BREAK ? 0 : this.sinceBreak + worked;
    this.lastActive = this.lastCounted = now;
    this.hidden = document.hidden;
    return worked / 1000;
  }

  idleFor = (minutes) => Date.now() - this.lastActive >= minutes * MINUTE;
  breakDue = (minutes) => minutes > 0 && this.sinceBreak >= minutes * MINUTE;

  dismissBreak() {
    this.sinceBreak = 0;
  }
}
