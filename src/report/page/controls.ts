import { FINDING_CODES } from '../../core/findings/finding.ts';
import type { AuditReport } from '../audit-report.ts';
import { button, element } from './dom.ts';
import { NO_FILTERS, SHOW_CHOICES, type Filters } from './filters.ts';

function select(any: string, choices: readonly (readonly [string, string])[]): HTMLSelectElement {
  const options = choices.map(([value, label]) => element('option', { value }, label));
  return element('select', {}, element('option', { value: '' }, any), ...options);
}

/** The filter bar. Its fields are made once, so that typing never loses the focus. */
export class Controls {
  readonly node: HTMLElement;
  readonly #fields: Readonly<Record<Exclude<keyof Filters, 'source'>, HTMLInputElement | HTMLSelectElement>>;
  readonly #chip = element('span', {});
  readonly #onChange: () => void;
  #source = '';

  constructor({ workloads }: AuditReport, onChange: () => void) {
    const namespaces = [...new Set(workloads.map(({ namespace }) => namespace))].sort();
    const codes = new Set(workloads.flatMap(({ findings }) => findings.map(({ code }) => code)));
    const fields = {
      search: element('input', { type: 'search', placeholder: 'Workload, source or namespace' }),
      namespace: select(
        'All',
        namespaces.map((name) => [name, name]),
      ),
      show: select('Everything', SHOW_CHOICES),
      code: select(
        'Any',
        FINDING_CODES.filter((code) => codes.has(code)).map((code) => [code, code]),
      ),
    };
    this.#fields = fields;
    this.#onChange = onChange;
    this.node = element(
      'div',
      { class: 'filters', role: 'search' },
      element('label', { class: 'wide' }, 'Search', fields.search),
      element('label', {}, 'Namespace', fields.namespace),
      element('label', {}, 'Show', fields.show),
      element('label', {}, 'Finding', fields.code),
      this.#chip,
      button({ class: 'plain' }, () => this.set(NO_FILTERS), 'Clear filters'),
    );
    this.node.addEventListener('input', onChange);
  }

  get filters(): Filters {
    const { search, namespace, show, code } = this.#fields;
    return {
      search: search.value,
      namespace: namespace.value,
      show: show.value,
      code: code.value,
      source: this.#source,
    };
  }

  set(filters: Filters): void {
    for (const name of ['search', 'namespace', 'show', 'code'] as const) this.#fields[name].value = filters[name];
    this.#source = filters.source;
    this.#chip.replaceChildren(
      ...(filters.source ? [element('span', { class: 'chip' }, `Fed by ${filters.source}`)] : []),
    );
    this.#onChange();
  }
}
