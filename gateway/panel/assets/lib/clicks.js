// The second half of a double click does nothing. By then the first has often put something else
// under the pointer: another button, the next row, a dialog.

const MILLISECONDS = 500;
const PIXELS = 6;

let last, acted;

// The system counts a slow double click by its owner's setting, but not always a double tap.
const isNearLast = (event) =>
  event.timeStamp - last.timeStamp < MILLISECONDS &&
  Math.hypot(event.x - last.x, event.y - last.y) < PIXELS;

addEventListener(
  "click",
  (event) => {
    // A click made with a key has no place.
    if (!event.detail) return void (last = null);
    const isSecond = last && last === acted && (event.detail === 2 || isNearLast(event));
    if (!isSecond) return void (last = event);
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// A press that follows an edit, such as the mending of a refused field, is meant however soon.
addEventListener("input", ({ target }) => target === last?.target || (last = null), {
  capture: true,
});

// Says that the click being handled does something, and so may not be repeated by accident.
export function noteAction() {
  acted = last;
}
