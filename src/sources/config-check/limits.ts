/** The bounds on checking the values of one write. `docs/reference/limits.md` explains each. */
export const CHECK_LIMITS = {
  /** Changed keys that have a format. */
  keys: 100,
  /** In all the sources of one namespace that are being checked. A write holds its source in memory while it waits. */
  keysUnderWay: 20_000,
  /** Of one value. The API server stores no more in a whole source. */
  bytes: 1024 * 1024,
  /** Parsers keep some 100 bytes for each line, and 40 for each escape in a string. */
  lines: 50_000,
  escapes: 100_000,
  /** Blanks in a row in JSON, digits in a row in TOML, and a YAML directive: each costs far more than its length. */
  run: 4096,
  templateTags: 10_000,
  depth: 64,
  /** In one value of YAML. */
  nodes: 100_000,
  /** The characters that can begin a table or a value. The TOML parser keeps all of those in memory. */
  tomlMarks: 20_000,
  pemBlocks: 250,
  privateKeys: 8,
  pemBlockBytes: 64 * 1024,
  /** In DER. The first admits 16,384 bits. */
  rsaKeyBytes: 10 * 1024,
  otherKeyBytes: 512,
  /** For one parse, which holds up the whole process. The bounds above should end it long before. */
  turnMs: 1000,
} as const;

/** Whether a global pattern matches more than `most` times. It keeps no match, and stops counting there. */
export function exceeds(text: string, pattern: RegExp, most: number): boolean {
  const scanner = new RegExp(pattern);
  for (let count = 0; scanner.test(text);) if (++count > most) return true;
  return false;
}
