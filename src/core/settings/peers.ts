/** Reloader's and Wave's annotations, translated. No other file knows them. */
import { parseDuration } from '../duration.ts';
import { warning, type Finding } from '../findings/finding.ts';
import type { StringMap } from '../json.ts';
import { LIMITS } from '../limits.ts';
import { isValidName, sourceKind, sourceName, type SourceId } from '../source/id.ts';
import { DEFAULT_SOURCE_KINDS, isOff, SOURCE_KIND_NAMES, SOURCE_KINDS, type SourceKind } from '../source/kinds.ts';
import type { Use } from '../source/uses.ts';
import { commaList, quoted } from '../text.ts';
import type { WorkloadKind } from '../workload/kinds.ts';
import { compilePatterns, type Pattern } from './patterns.ts';

const RELOADER = 'reloader.stakater.com';
const WAVE = 'wave.pusher.com';
const PAUSE = `deployment.${RELOADER}/pause-period`;
const AUTO = `${RELOADER}/auto`;
const SEARCH = `${RELOADER}/search`;
const MATCH = `${RELOADER}/match`;
const IGNORE = `${RELOADER}/ignore`;
const optInKeys = (kind: SourceKind): string[] => [
  AUTO,
  SEARCH,
  `${kind}.${RELOADER}/auto`,
  `${kind}.${RELOADER}/reload`,
];
const excludeKey = (kind: SourceKind): string => `${SOURCE_KINDS[kind].plural}.exclude.${RELOADER}/reload`;
const UNDERSTOOD: ReadonlySet<string> = new Set([
  ...SOURCE_KIND_NAMES.flatMap(optInKeys),
  ...SOURCE_KIND_NAMES.map(excludeKey),
  ...DEFAULT_SOURCE_KINDS.map((kind) => `${WAVE}/extra-${kind}s`),
  `${WAVE}/update-on-config-change`,
  PAUSE,
  // The tools' own bookkeeping, and source annotations that charts put on every object.
  `${WAVE}/config-hash`,
  `${RELOADER}/last-reloaded-from`,
  `deployment.${RELOADER}/paused-at`,
  MATCH,
]);

/** What other files call any of these annotations. */
export const PEER_SETTINGS = "Reloader's or Wave's setting";

export interface PeerSettings {
  /** Whether the workload asks to be rolled at all. */
  readonly optedIn: boolean;
  readonly extra: readonly SourceId[];
  readonly ignore: readonly SourceId[];
  readonly patterns: readonly Pattern[];
  readonly settleMs: number | undefined;
  /** Whether a referenced source was opted in or out; undefined if neither. */
  selects(source: SourceId, sourceAnnotations: StringMap): boolean | undefined;
  readonly problems: readonly Finding[];
}

interface Annotated {
  readonly namespace: string;
  readonly annotations: StringMap;
  readonly templateAnnotations: StringMap;
  readonly owned: boolean;
  readonly kind: WorkloadKind;
  readonly uses: readonly Use[];
}

type Complain = (key: string, problem: string, fix: string) => void;

export function isPeerKey(key: string): boolean {
  return key.includes(`${RELOADER}/`) || key.startsWith(`${WAVE}/`);
}

export function peersIgnore(sourceAnnotations: StringMap): boolean {
  return sourceAnnotations[IGNORE] === 'true';
}

/** What a workload is told that asks for a kind which is off. */
export function kindIsOff(kind: SourceKind): Pick<Finding, 'problem' | 'fix'> {
  return {
    problem: `this Restamp follows no ${SOURCE_KINDS[kind].apiKind}`,
    fix: `ask your platform team to add ${kind} to sourceKinds`,
  };
}

export function translatePeers(workload: Annotated, followed: readonly SourceKind[]): PeerSettings {
  const kinds = SOURCE_KIND_NAMES.filter((kind) => !isOff(kind, followed));
  const { annotations: own, templateAnnotations } = workload;
  const problems: Finding[] = [];
  const complain: Complain = (key, problem, fix) => {
    const path = [...(key in own ? [] : workload.kind.templatePath), 'metadata', 'annotations', key];
    if (problems.length < LIMITS.badSettings)
      problems.push(warning('bad-setting', { subject: key, problem, fix, path }));
  };
  for (const key of Object.keys({ ...own, ...templateAnnotations })) {
    if (isPeerKey(key) && !UNDERSTOOD.has(key)) complain(key, 'Restamp does not honour it', 'remove it');
  }
  const wave = own[`${WAVE}/update-on-config-change`] === 'true';
  // Read once for each kind, because `selects` is asked about every source at every write.
  const selections = new Map(SOURCE_KIND_NAMES.map((kind) => [kind, selectionIn(optIns(workload, kind), kind)]));
  const search = (kind: SourceKind): boolean => selections.get(kind)?.search === true;
  const auto = (kind: SourceKind): boolean | undefined => wave || selections.get(kind)?.auto;
  const named = kinds.map((kind) => reloadList(kind, optIns(workload, kind), complain));
  for (const kind of SOURCE_KIND_NAMES.filter((each) => isOff(each, followed))) {
    const { problem, fix } = kindIsOff(kind);
    for (const key of requestsFor(workload, kind)) complain(key, problem, fix);
  }
  for (const key of rerunRequests(workload))
    complain(
      key,
      `Restamp starts no run of a ${workload.kind.kind} when config changes`,
      'remove it; each new run reads current config',
    );
  return {
    optedIn:
      kinds.some((kind) => search(kind) || auto(kind)) ||
      named.some(({ names, patterns }) => names.length + patterns.length > 0),
    extra: [
      ...named.flatMap(({ names }) => names),
      ...DEFAULT_SOURCE_KINDS.flatMap((kind) => waveExtras(kind, workload, complain)),
    ],
    ignore: kinds.flatMap((kind) => commaList(own[excludeKey(kind)] ?? '').map((name): SourceId => `${kind}/${name}`)),
    patterns: named.flatMap(({ patterns }) => patterns),
    settleMs: pausePeriod(own[PAUSE], complain),
    selects: (source, annotations) =>
      (search(sourceKind(source)) && annotations[MATCH] === 'true') || auto(sourceKind(source)),
    problems,
  };
}

/** For each kind of source, Reloader reads the template unless the workload has an annotation that bears on that kind. */
function optIns({ annotations, templateAnnotations }: Annotated, kind: SourceKind): StringMap {
  return optInKeys(kind).some((key) => key in annotations) ? annotations : templateAnnotations;
}

/** `auto` is undefined if no annotation says either way. */
function selectionIn(annotations: StringMap, kind: SourceKind): { search: boolean; auto: boolean | undefined } {
  const values = [AUTO, `${kind}.${AUTO}`].flatMap((key) => annotations[key] || []);
  return { search: annotations[SEARCH] === 'true', auto: values.length > 0 ? values.some(isTrue) : undefined };
}

function isTrue(value: string): boolean {
  return /^(1|t|T|true|True|TRUE)$/.test(value);
}

function asks(key: string, value = ''): boolean {
  return key.endsWith('/reload') ? value.trim() !== '' : isTrue(value);
}

/** The annotations for which Reloader would roll for a kind. A plain `auto` counts only beside a use of the kind. */
function requestsFor(workload: Annotated, kind: SourceKind): string[] {
  if (workload.kind.runsToCompletion) return [];
  const annotations = optIns(workload, kind);
  const isUsed = (): boolean => {
    const excluded = new Set(commaList(workload.annotations[excludeKey(kind)] ?? ''));
    return workload.uses.some(({ source }) => sourceKind(source) === kind && !excluded.has(sourceName(source)));
  };
  return optInKeys(kind)
    .filter((key) => asks(key, annotations[key]))
    .filter((key) => key.startsWith(`${kind}.`) || (key === AUTO && isUsed()));
}

/** The annotations for which Reloader would run a Job again. A CronJob's Jobs would only repeat its finding. */
function rerunRequests(workload: Annotated): Set<string> {
  const { kind, owned } = workload;
  if (!kind.runsToCompletion || (owned && kind.kind === 'Job')) return new Set();
  return new Set(
    SOURCE_KIND_NAMES.flatMap((each) => optInKeys(each).filter((key) => asks(key, optIns(workload, each)[key]))),
  );
}

/** A plain name is taken as a name, which saves listing the namespace. Its dots then match only dots. */
function reloadList(
  kind: SourceKind,
  annotations: StringMap,
  complain: Complain,
): { names: SourceId[]; patterns: Pattern[] } {
  const key = `${kind}.${RELOADER}/reload`;
  const items = commaList(annotations[key] ?? '');
  const expressions = items.filter((item) => !isValidName(item));
  const patterns = compilePatterns(kind, expressions, (problem, fix) => complain(key, problem, fix));
  return { names: items.filter(isValidName).map((name): SourceId => `${kind}/${name}`), patterns };
}

function waveExtras(kind: SourceKind, { namespace, annotations }: Annotated, complain: Complain): SourceId[] {
  const key = `${WAVE}/extra-${kind}s`;
  return commaList(annotations[key] ?? '').flatMap((item): SourceId[] => {
    const name = item.startsWith(`${namespace}/`) ? item.slice(namespace.length + 1) : item;
    if (isValidName(name)) return [`${kind}/${name}`];
    complain(key, `${quoted(item)} is not a source in this namespace`, 'Restamp tracks no other; copy it here');
    return [];
  });
}

function pausePeriod(value: string | undefined, complain: Complain): number | undefined {
  const ms = parseDuration(value ?? '');
  if (value !== undefined && ms === undefined) complain(PAUSE, `${quoted(value)} is no duration`, 'write it like "5m"');
  return ms;
}
