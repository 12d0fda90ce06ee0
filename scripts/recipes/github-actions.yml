# Polls a feed into a bucket, and publishes a chart of its last week on GitHub Pages.
# Copy this to .github/workflows/poll.yml. docs/recipes.md says what else to set.
name: poll

on:
  schedule:
    # Each job counts as a minute or more, so this takes about 1,500 of a private repository's 2,000 free ones a month.
    - cron: "17 * * * *" # GitHub delays the jobs that start on the hour the most
  workflow_dispatch:

# One run at a time, so that an older page cannot replace a newer one.
concurrency: poll

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

jobs:
  poll:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Install deltapipe
        env:
          TARBALL: ${{ vars.DELTAPIPE_TARBALL }}
        run: |
          home=$RUNNER_TEMP/deltapipe
          mkdir "$home"
          curl -fsSL --retry 3 --output "$home.tar.gz" --url "$TARBALL"
          tar -xzf "$home.tar.gz" -C "$home" --strip-components 1
          printf '%s\n' "$home/bin" >>"$GITHUB_PATH"

      - name: Record a snapshot, and draw the page
        env:
          FEED: ${{ vars.FEED }}
          DELTAPIPE_DB: ${{ vars.DELTAPIPE_DB }}
          AWS_REGION: ${{ vars.AWS_REGION }}
          AWS_ENDPOINT_URL: ${{ vars.AWS_ENDPOINT_URL }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        run: |
          : "${DELTAPIPE_DB:?set it to s3://BUCKET/PREFIX, or the history is lost with this machine}"
          deltapipe poll "$FEED" --class station --records data.stations --id station_id
          mkdir site
          tau now-7d now | nu-plot --title 'Bikes in the last week' -o site/index.html num_bikes_available

      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  publish:
    needs: poll
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
