import { defineConfig } from "vite";

// The bundle is committed. Fixed names, and libraries in chunks of their own, keep a rebuild's diff small.
export default defineConfig({
  base: "./",
  build: {
    outDir: "../jobflow/server/static",
    emptyOutDir: true,
    license: { fileName: "THIRD-PARTY-LICENSES.txt" },
    modulePreload: { polyfill: false },
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    chunkSizeWarningLimit: 600,
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      output: {
        entryFileNames: "assets/[name].js",
        chunkFileNames: "assets/[name].js",
        assetFileNames: "assets/[name][extname]",
        codeSplitting: {
          groups: [
            { name: "vendor-editor", test: /node_modules[\\/](@codemirror|@lezer)/, priority: 2 },
            { name: "vendor", test: /node_modules[\\/](?!lucide)/, priority: 1 },
          ],
        },
      },
    },
  },
});
