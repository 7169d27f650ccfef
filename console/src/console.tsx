import { render } from "preact";
import { App } from "./shell/App";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/data.css";
import "./styles/screens.css";

render(<App />, document.body);
