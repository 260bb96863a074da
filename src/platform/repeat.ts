export interface Loop {
  /** Runs the work now or, if it is under way, once more straight after. */
  wake: () => void;
  stop: () => Promise<void>;
}

/** Runs `work` at once and then after every pause, never two at a time. It must not reject. */
export function repeat(pauseMs: number, work: () => Promise<unknown>): Loop {
  const stopping = new AbortController();
  let endPause: (() => void) | undefined;
  const done = (async (): Promise<void> => {
    while (!stopping.signal.aborted) {
      const woken = new Promise<void>((resolve) => (endPause = resolve));
      await work();
      const timer = setTimeout(() => endPause?.(), pauseMs);
      await woken;
      clearTimeout(timer);
    }
  })();
  return {
    wake: () => endPause?.(),
    stop: () => {
      stopping.abort();
      endPause?.();
      return done;
    },
  };
}
