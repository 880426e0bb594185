// Compressed bytes as text, for the page's own assets and for links.

/**
 * Takes both alphabets of base 64.
 * @type {(text: string, mostBytes?: number) => Promise<Blob>}
 */
export async function unpack(text, mostBytes = Infinity) {
    const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
    const chunks = [];
    for (let size = 0; size <= mostBytes; ) {
        const { done, value } = await reader.read();
        if (done) return new Blob(chunks);
        chunks.push(value);
        size += value.length;
    }
    throw new RangeError("too large");
}

/** @type {(text: string) => Promise<string>} */
export async function pack(text) {
    const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
    return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
