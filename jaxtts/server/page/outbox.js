// Keeps each take in the browser's own storage until the server has it on disk.

const held = new Map(); // They are here too, since a full disk fails that storage as well.

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("jaxtts-studio");
  request.onupgradeneeded = () => request.result.createObjectStore("takes", { keyPath: "upload" });
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

// Gives nothing if the storage fails.
function stored(action) {
  const attempt = async () => {
    const transaction = (await database).transaction("takes", "readwrite");
    const request = action(transaction.objectStore("takes"));
    transaction.commit();
    return new Promise((resolve, reject) => {
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
    });
  };
  return attempt().catch(() => null);
}

export const outbox = {
  // Takes up what an earlier visit left for this corpus. The names sort by time.
  async open(corpus) {
    for (const take of (await stored((takes) => takes.getAll())) ?? []) {
      if (take.corpus === corpus) held.set(take.upload, take);
    }
  },
  // A draft is for a tab that closes now. It is not sent by this one.
  async put(take, isDraft = false) {
    if (!isDraft) held.set(take.upload, take);
    const wav = take.wav.arrayBuffer();
    await wav.then((bytes) => stored((takes) => takes.put({ ...take, wav: bytes })));
  },
  async remove(take) {
    held.delete(take.upload);
    await stored((takes) => takes.delete(take.upload));
  },
  waiting: () => [...held.values()],
};
