const fateOn =
  (outcome) =>
  (...values) =>
  (_pod, config) =>
    Object.values(config).some((value) => values.includes(value)) ? outcome : 'ready';

/** Pods crash-loop if any of their config has one of these values. */
export const crashOn = fateOn('crash');
/** Pods never become ready if any of their config has one of these values. */
export const stallOn = fateOn('pending');
/** Pods get ready, and crash 20 s later, if any of their config has one of these values. */
export const crashLaterOn = fateOn('crash-later');
