import { type CredentialTest, URL_PASSWORD } from '../../definitions/secrets.ts';

const NAME =
  'key|code|appid|app_id|sig|auth|pwd|pass|jwt|[\\w.-]*(?:(?:api|app|access|auth|subscription|license|private)[_-]?key|token|secret|passw|signature|credential|authoriz)[\\w.-]*';
const CREDENTIAL_PARAMETER = new RegExp(`^(?:${NAME})$`, 'i');
const IN_URL = new RegExp(`${URL_PASSWORD.source}|(?<=[?&](?:${NAME})=)[^&#{]+(?=[&#]|$)`, 'gi');
/** Any other header may be a credential, whatever it is called. */
const PLAIN_HEADER = /^(accept(-.*)?|content-type|user-agent|cache-control|prefer|.*-version)$/i;

export const isCredential: CredentialTest = ([setting, name = ''], value) => {
  if (setting === 'url') return IN_URL;
  // In the vault, a template would be hidden from the checks of the definition.
  if (/\{\{\s*(item|interval)\./.test(value)) return false;
  return setting === 'headers' ? !PLAIN_HEADER.test(name) : setting === 'query' && CREDENTIAL_PARAMETER.test(name);
};
