/** What was asked, or the file that came with it, cannot be taken. Its message says why, and is fit to show. */
export class InputError extends Error {
  /** `field` is the option to give or to correct, such as `reversalTypes`. */
  constructor(
    message: string,
    readonly field?: string,
  ) {
    super(message);
  }
}
