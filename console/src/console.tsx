import "./styles/console.css";

void import("./editor/editor");
