// The panes beside a repository's chat. Only that page loads these modules.
import "./workbench-panes.js";
import "./workbench-edits.js";
import "./workbench-watch.js";
