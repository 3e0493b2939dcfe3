// Version 1.6 brings its own types, but crashes Node 20.
declare module 'fs-native-extensions' {
  export function tryLock(file: number): boolean;
}
