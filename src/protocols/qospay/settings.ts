export interface QospaySettings {
  wait: number;
  paymentPaths: string[];
  safePaths: string[];
  statusPath: string;
  merchantHeader?: string | undefined;
  absentStatus: number;
  absentText?: string | undefined;
  succeeded: string[];
  failed: string[];
}
