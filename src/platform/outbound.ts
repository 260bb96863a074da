import dns from 'node:dns';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { promisify } from 'node:util';
import { CupelError } from './errors.ts';

/** Where clouds hand out the machine's own credentials. Private networks are allowed: that is where sources are. */
export const FORBIDDEN_ADDRESSES = new BlockList();
for (const [network, bits] of [
  ['169.254.0.0', 16], // Link-local
  ['100.100.100.200', 32], // Alibaba
  ['168.63.129.16', 32], // Azure
  ['192.0.0.192', 32], // Oracle
] as const) {
  // BlockList matches ::ffff:a.b.c.d by itself, but not NAT64 addresses.
  FORBIDDEN_ADDRESSES.addSubnet(network, bits);
  FORBIDDEN_ADDRESSES.addSubnet(`64:ff9b::${network}`, 96 + bits, 'ipv6');
}
FORBIDDEN_ADDRESSES.addSubnet('fe80::', 10, 'ipv6'); // Link-local
FORBIDDEN_ADDRESSES.addSubnet('fd00:ec2::', 32, 'ipv6'); // AWS
FORBIDDEN_ADDRESSES.addAddress('fd20:ce::254', 'ipv6'); // Google

/** Whether a host is a forbidden IP address, bare or in brackets. Host names are checked by `guardedLookup`. */
export function isForbiddenAddress(host: string): boolean {
  const address = host.replace(/^\[|\]$/g, '').replace(/%.*/, '');
  const family = isIP(address);
  return family !== 0 && FORBIDDEN_ADDRESSES.check(address, family === 4 ? 'ipv4' : 'ipv6');
}

/** Call it before connecting, since Node skips `lookup` for a host that is already an address. */
export function refuseForbiddenAddress(host: string): void {
  if (isForbiddenAddress(host)) throw refusal(host);
}

/** A socket's `lookup`. It checks the very addresses that will be connected to, so DNS cannot change in between. */
export const guardedLookup: LookupFunction = (host, options, done) => {
  dns.lookup(host, { ...options, all: true }, (error, found) => {
    if (error) return done(error, '');
    if (found.some(({ address }) => isForbiddenAddress(address))) return done(refusal(host), '');
    return options.all ? done(null, found) : done(null, found[0]!.address, found[0]!.family);
  });
};

/** Checks a host up front, for a library that would mistake a refused lookup for a network fault and retry. */
export async function requireAllowedHost(host: string): Promise<void> {
  refuseForbiddenAddress(host);
  await promisify(guardedLookup)(host, {}).catch((error: unknown) => {
    if (error instanceof CupelError) throw error;
  });
}

/** The names that clouds give their metadata addresses. */
export function isMetadataName(host: string): boolean {
  return /^(metadata(\.google\.internal|\.goog|\.tencentyun\.com)?|instance-data(\..+\.internal)?)\.?$/i.test(host);
}

/**
 * A proxy looks the host up itself, and may know names that this machine does not. Such a name is allowed only with
 * TLS: no metadata service has a certificate for it, so no request can reach one.
 */
export async function requireAllowedBehindProxy({ hostname, protocol }: URL): Promise<void> {
  if (isMetadataName(hostname)) throw refusal(hostname);
  await promisify(guardedLookup)(hostname.replace(/^\[|\]$/g, ''), {}).catch((error: unknown) => {
    if (error instanceof CupelError) throw error;
    if (protocol === 'https:') return;
    throw new CupelError(
      'address_not_allowed',
      `This machine cannot resolve ${hostname}, so Cupel cannot tell where the proxy would connect. Use https, or make the name known here.`,
    );
  });
}

function refusal(host: string): CupelError {
  return new CupelError(
    'address_not_allowed',
    `${host} is a link-local or cloud metadata address, to which Cupel never connects. Use another host.`,
  );
}
