FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY prisma prisma
COPY src src
# The image always uses DATABASE_URL, so the bundled Postgres goes with the development tools.
RUN npm run prepare && npm prune --ignore-scripts --omit=dev --omit=optional

FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production CUPEL_HOST=0.0.0.0 CUPEL_PORT=4600
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json cupel.schema.json ./
COPY migrations migrations
COPY graphql graphql
USER node
EXPOSE 4600
HEALTHCHECK --interval=10s --start-period=30s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.CUPEL_PORT}/healthz`).then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/cli/main.js"]
CMD ["serve"]
