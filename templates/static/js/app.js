// The page is drawn by the server. These modules add only what HTML cannot do.
import "./shell.js";
import "./history.js";
import "./scroll.js";
import "./selection.js";
import "./steps.js";
import "./content.js";
import "./writing.js";
import "./composer.js";
import "./stream.js";

// In a deferred script htmx would wait for a timer, and miss a click meanwhile.
document.addEventListener("DOMContentLoaded", () => htmx.initialize());
