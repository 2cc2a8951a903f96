// The parts of the vendored libraries that the page's scripts use.
declare const htmx: {
  ajax(method: string, url: string, options: { source: Element; target?: Element | string; swap?: string }): Promise<void>;
  initialize(): void;
  swap(options: { sourceElement: Element; target: Element; swap: string; text: string }): Promise<void>;
  trigger(element: Element, event: string): boolean;
};
declare const katex: {
  render(source: string, into: HTMLElement, options: object): void;
};
declare const mermaid: {
  initialize(options: object): void;
  render(id: string, source: string): Promise<{ svg: string }>;
};
